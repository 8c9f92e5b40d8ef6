# Every target sets up what it needs. BPY picks the wheel: 4.2 or 4.5 (Python 3.11), 5 (3.13).
BPY ?= $(shell scripts/find_python.sh 3.11 >/dev/null && echo 4.5 || echo 5)
BPY := $(BPY)
VENV := .venv-$(BPY)
PYTHON_VERSION := $(if $(filter 5,$(BPY)),3.13,3.11)
PYTHON := $(VENV)/bin/python

JOBS ?= auto
PLATFORMS ?= all

# The tests start many Python processes, and without cached bytecode each would compile numpy anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-slow test-blender test-floors lint demo zip train bench clean

test: $(VENV)/.ready
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest -m "not slow" --numprocesses $(JOBS) --dist worksteal $(ARGS)

test-slow: $(VENV)/.ready
	$(PYTHON) -m pytest -m slow $(ARGS)

# Without its last flag, Blender exits with 0 even if pytest never ran.
test-blender: $(VENV)/.tools
	$(PYTHON) -m pytest -p pytest-blender --blender-executable "$(BLENDER)" -m "not slow" $(ARGS) \
		-- --factory-startup --python-exit-code 1

# A test or two for each dependency, at the lowest versions that pyproject.toml allows.
test-floors: .venv-floors/.ready
	.venv-floors/bin/python -m pytest $(ARGS) tests/installed/at_the_floors.py \
		tests/formats/test_meshopt.py \
		tests/cli/test_batch.py::test_the_same_jobs_on_a_dask_cluster \
		tests/agents/test_server.py::test_an_agent_checks_plans_repairs_and_looks \
		tests/mmcp/test_backbones.py

lint: $(VENV)/.tools
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

demo: $(VENV)/.ready
	$(PYTHON) scripts/demo.py

# The plain zip, then the capture edition for each of PLATFORMS. With PLATFORMS= there is none.
zip: $(VENV)/.ready
	$(PYTHON) scripts/build_zip.py dist
	$(if $(PLATFORMS),$(PYTHON) scripts/build_zip.py dist $(PLATFORMS))

# Makes the lifting network's weights anew from the motion in MOTION. See docs/lifting.md.
train: .venv-train/.ready
	OPENBLAS_NUM_THREADS=1 .venv-train/bin/python -m training "$(MOTION)" $(ARGS)

bench: $(VENV)/.tools
	$(PYTHON) -m bench $(ARGS)

clean:
	rm -rf .venv-* build demo dist *.egg-info

$(VENV)/.ready: pyproject.toml requirements/common.txt requirements/bpy-$(BPY).txt
	@python=$$(scripts/find_python.sh $(PYTHON_VERSION)) \
		|| { echo "bpy $(BPY) needs Python $(PYTHON_VERSION); install it first" >&2; exit 1; }; \
		"$$python" -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --no-compile -r requirements/bpy-$(BPY).txt -e .
	-npm install --silent --no-save --prefix $(VENV) gltf-validator@2.0.0-dev.3.10 three@0.188.0
	touch $@

$(VENV)/.tools: $(VENV)/.ready requirements/tools.txt
	$(PYTHON) -m pip install --quiet --no-compile -r requirements/tools.txt
	touch $@

.venv-train/.ready: requirements/training.txt
	python3 -m venv .venv-train
	.venv-train/bin/python -m pip install --quiet -r requirements/training.txt -e ".[video]"
	touch $@

.venv-floors/.ready: requirements/floors.txt requirements/common.txt
	@python=$$(scripts/find_python.sh 3.11) \
		|| { echo "the oldest dependencies need Python 3.11; install it first" >&2; exit 1; }; \
		"$$python" -m venv --clear .venv-floors
	.venv-floors/bin/python -m pip install --quiet --no-compile -r requirements/floors.txt \
		$$(grep -E '^(pytest|hypothesis)==' requirements/common.txt)
	touch $@
