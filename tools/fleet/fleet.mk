lint-code: lint-fleet
.PHONY: lint-fleet
lint-fleet:
	@NODE_PATH=/usr/share/nodejs eslint -f unix --no-eslintrc -c $(REPORT)/eslintrc.json \
		--env node --parser-options ecmaVersion:2020 tools/fleet/embedded.js tests/cli/trace_processor.js
