from pydantic import BaseModel


class LimitSettings(BaseModel):
    pass
