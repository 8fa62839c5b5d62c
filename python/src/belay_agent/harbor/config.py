"""Harbor's choices of model and MCP servers, in Belay's terms."""

from harbor.agents.agent_auth_resolution import (
    PROVIDERS,
    SKIP_MODEL_PARSING_PROVIDER,
    ModelConnectionSpec,
    ResolvedModelConnection,
)
from harbor.models.model_api_format import ModelApiFormat
from harbor.models.task.config import MCPServerConfig

from ..types import JsonObject

_WIRES = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "openai-completions",
    ModelApiFormat.OPENAI_RESPONSES: "openai-responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "anthropic-messages",
}
# The providers that Harbor and Belay name differently.
_PROVIDER_IDS = {
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "moonshot": "moonshotai",
    "nvidia_nim": "nvidia",
    "openai-responses": "openai",
    "vercel_ai_gateway": "vercel-ai-gateway",
    "vertex_ai": "google-vertex",
}

MODEL_CONNECTION = ModelConnectionSpec(
    supported_api_formats=list(_WIRES),
    base_url_destination_names={"default": None},
)


def model_of(connection: ResolvedModelConnection) -> tuple[str, str]:
    """The provider and the model's id. Harbor leaves a provider that it does not know in the id."""
    prefix = None if connection.provider == SKIP_MODEL_PARSING_PROVIDER else connection.provider
    name = "/".join(filter(None, (prefix, connection.model_id)))
    provider, _, model_id = name.partition("/")
    if not model_id:
        raise ValueError("Belay needs the model as PROVIDER/ID, such as --model anthropic/claude-sonnet-4-5.")
    return _PROVIDER_IDS.get(provider, provider), model_id


def models_file(connection: ResolvedModelConnection) -> JsonObject:
    """The key is named, not stored. That also makes Belay hide its variable from the model's commands."""
    provider_id, model_id = model_of(connection)
    provider: JsonObject = {}
    # What Harbor calls the key of Vertex is a project's name.
    if connection.api_key and connection.provider != "vertex_ai":
        provider["apiKey"] = f"${connection.api_key_destination_name}"
    if connection.user_supplied_base_url:
        provider |= {"baseUrl": connection.user_supplied_base_url, "models": [{"id": model_id}]}
        if connection.provider not in PROVIDERS:
            provider["api"] = "openai-completions"
    if connection.model_api_format:
        provider["api"] = _WIRES[connection.model_api_format]
    return {"providers": {provider_id: provider}}


def mcp_file(servers: list[MCPServerConfig]) -> JsonObject:
    return {"mcpServers": {server.name: _mcp_server(server) for server in servers}}


def _mcp_server(server: MCPServerConfig) -> JsonObject:
    if server.transport == "sse":
        raise ValueError(f'The MCP server "{server.name}" uses SSE. Belay needs streamable-http or stdio.')
    return {"command": server.command, "args": server.args} if server.transport == "stdio" else {"url": server.url}
