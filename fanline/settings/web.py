"""Settings for the pages that the server shows to browsers."""

from pydantic import BaseModel, Field

from fanline.settings.core import CommaSeparated


class WebSettings(BaseModel):
    web_client: bool = Field(True, description="Whether to serve the web client at `/`.")
    graphiql: bool = Field(True, description="Whether a browser gets GraphiQL at `/graphql`.")
    demo_accounts: CommaSeparated = Field(
        [], description="Handles offered for one-click sign-in. `fanline up --demo` sets it."
    )
    demo_password: str = Field(
        "", description="The password of the demo accounts. Every visitor can read it."
    )
