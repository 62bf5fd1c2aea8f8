"""The GraphQL types, inputs and enums."""
