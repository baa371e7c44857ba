"""Creates, finds and revokes the tokens that the server asks for."""

from ..tracker.tokens import Permission, allows, create_token, find_token, list_tokens, revoke_token

__all__ = ["Permission", "allows", "create_token", "find_token", "list_tokens", "revoke_token"]
