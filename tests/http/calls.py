from fanline.usecases.sessions import create_session

TRIVIAL = {"query": "{ __typename }"}
NEW_TYPE = {"Accept": "application/graphql-response+json"}


async def signed_in(world, account_id):
    session = await create_session(world.services, account_id)
    return {"Authorization": f"Bearer {session.token}"}


def codes(response):
    return [error["extensions"]["code"] for error in response.json().get("errors", [])]
