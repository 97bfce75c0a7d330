"""Why the server cannot start, or refuses a request."""

from fenlei.messages.message import ErrorTemplate

KEY_NOT_ASCII = ErrorTemplate("{variable} travels in a header. Use only ASCII letters and signs.")
UNKNOWN_HOST = ErrorTemplate("Unknown host {host!r}. Give an address such as 127.0.0.1.")
KEY_NEEDED = ErrorTemplate(
    "On {host}, other machines can reach the model, so it needs an API key. Put a long random "
    "one in the environment variable {variable}, or leave out {--host}."
)
CANNOT_LISTEN = ErrorTemplate(
    "Cannot listen on {host}, port {port}: {cause}. Choose another with {--port} or {--host}."
)
