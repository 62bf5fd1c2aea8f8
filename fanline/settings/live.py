from pydantic import BaseModel


class LiveSettings(BaseModel):
    pass
