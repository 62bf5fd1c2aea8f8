from pydantic import BaseModel


class OperationSettings(BaseModel):
    pass
