# Each target makes its own virtual environment, so only Python 3.11+, make and git are needed.
# `make test` also needs npm, which fetches Biome to check the JavaScript, and onnxruntime-web.
PYTHON ?= python3
DEV := .venv
DEMO := .venv-demo
PACKING := .venv-windows
BIOME_VERSION := 2.6.9
BIOME := $(DEV)/biome-$(BIOME_VERSION)/node_modules/.bin/biome
WEB_VERSION := 1.31.1
WEB := $(DEV)/web/installed-$(WEB_VERSION)

.PHONY: app demo format messages test wheel-check windows windows-check

demo: $(DEMO)/installed
	mkdir -p build
	$(DEMO)/bin/fenlei train examples/tickets.csv -o build/tickets.fenlei --report build/tickets.html --force
	$(DEMO)/bin/fenlei predict build/tickets.fenlei examples/new-tickets.txt

app: $(DEMO)/installed
	$(DEMO)/bin/fenlei app

# Tests start many processes, and each would compile the source where Python may not save bytecode.
test: $(DEV)/installed $(BIOME) $(WEB)
	$(BIOME) ci --error-on-warnings
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/lint-imports
	$(DEV)/bin/mypy
	$(DEV)/bin/python -m compileall -q src
	$(DEV)/bin/pytest -q -n 2

format: $(DEV)/installed $(BIOME)
	$(DEV)/bin/ruff format .
	$(BIOME) check --write

# After adding or changing a message: updates fenlei.po, lists what lacks Chinese, and compiles it.
messages: $(DEV)/installed
	$(DEV)/bin/python tools/catalogue.py

# The built wheel, with core dependencies only, does the main job outside the checkout.
wheel-check: $(DEV)/installed
	$(DEV)/bin/python .ci/check_wheel.py

# A portable zip and an installer, in dist/. It needs micromamba and makensis.
windows: $(PACKING)/installed
	$(PACKING)/bin/python windows/build.py

# Runs what `make windows` built, under Wine. WINDOWS_TESTS names other tests for it to run.
windows-check: $(PACKING)/installed
	$(PACKING)/bin/python windows/check.py $(WINDOWS_TESTS)

$(PACKING)/installed: constraints.txt
	$(PYTHON) -m venv $(PACKING)
	$(PACKING)/bin/python -m pip install --quiet -c constraints.txt markdown-it-py pillow uv
	touch $@

$(BIOME): | $(DEV)/installed
	npm install --silent --no-save --prefix $(DEV)/biome-$(BIOME_VERSION) @biomejs/biome@$(BIOME_VERSION)

$(WEB): | $(DEV)/installed
	npm install --silent --no-save --ignore-scripts --prefix $(DEV)/web onnxruntime-web@$(WEB_VERSION)
	touch $@

$(DEMO)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install --quiet -c constraints.txt -e ".[serve]"
	touch $@

$(DEV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install --quiet -c constraints.txt -e ".[neural,serve,cluster,llm,dev]"
	touch $@
