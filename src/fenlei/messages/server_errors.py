"""Why the server cannot start, or refuses a request."""

from fenlei.messages.message import ErrorTemplate, TooMuchWork

KEY_NOT_ASCII = ErrorTemplate("{variable} travels in a header. Use only ASCII letters and signs.")
UNKNOWN_HOST = ErrorTemplate("Unknown host {host!r}. Give an address such as 127.0.0.1.")
KEY_NEEDED = ErrorTemplate(
    "On {host}, other machines can reach the model, so it needs an API key. Put a long random "
    "one in the environment variable {variable}, or leave out {--host}."
)
CANNOT_LISTEN = ErrorTemplate(
    "Cannot listen on {host}, port {port}: {cause}. Choose another with {--port} or {--host}."
)
BAD_FIELD = ErrorTemplate("{field}: {cause}. Send, for example, {example}.")
BAD_QUERY = ErrorTemplate("{field}: {cause}. /openapi.json lists the options.")
UNKNOWN_FIELD = ErrorTemplate(
    "The body is an object with only {fields}. Send, for example, {example}."
)
NOT_JSON = ErrorTemplate("The body is not valid JSON in UTF-8. Send, for example, {example}.")
TOO_MUCH = ErrorTemplate(
    "A request may have {limit:,} {what}, not {size:,}. Send fewer.", TooMuchWork
)
READING_STOPPED = ErrorTemplate(
    "Reading stopped, probably for lack of memory. Split the file, or save it as CSV.", TooMuchWork
)
UNCLEAR_TEXT_COLUMN = ErrorTemplate(
    "The text column is unclear or missing. Name one of the file's columns with {--text}.",
    asks="text",
)
FOREIGN_HOST = ErrorTemplate("Unknown host. Open this server as localhost or 127.0.0.1.")
CROSS_SITE = ErrorTemplate("Requests from another site's pages are refused.")
WRONG_KEY = ErrorTemplate("Send the API key in the header `Authorization: Bearer KEY`.")
STOPPING = ErrorTemplate("The server is stopping. Try again when it is back.")
FAILED = ErrorTemplate("The server failed. Its log says where.")
SENT_AS_FORM = ErrorTemplate(
    "Send the file itself as the body, not inside a form. With curl, that is --data-binary "
    "@FILE in the place of -F."
)
