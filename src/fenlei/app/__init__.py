"""`fenlei app`: projects in a folder, and the page through which people work on them."""
