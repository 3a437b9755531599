"""Bounds on input, each far above the largest real GPU package. See docs/limits.md."""

MIB = 1 << 20
GIB = 1 << 30

MEMBER_BYTES = 8 * GIB
PAYLOAD_BYTES = 32 * GIB
# Real payloads expand less than 30 times; the ratio applies only above EXPANSION_FREE_BYTES.
EXPANSION_RATIO = 100
EXPANSION_FREE_BYTES = GIB
MEMBERS = 125_000
PATH_BYTES = 4096
PATH_DEPTH = 128
ALL_PATHS_BYTES = 64 * MIB
METADATA_BYTES = 64 * MIB
TEXT_BYTES = 2 * MIB
ZIP_DIRECTORY_BYTES = 16 * MIB
DEPENDENCIES = 5000
ELF_TABLE_BYTES = 128 * MIB
ELF_SYMBOLS = 1_500_000
ELF_ENTRIES = 4096
ELF_NOTE_BYTES = 64 * 1024
# In the units of support/allowance.py.
READING_WORK = 750_000_000
WORK_PER_PACKED_BYTE = 3
LOADING_WORK = 1_200_000_000
# Of one recipe: its variants, the CPU time for rendering each, and the memory for all.
VARIANTS = 512
RENDER_SECONDS = 2
RENDER_BYTES = GIB
DECLARED_FILES = 1000
# The characters that following one build script may read and expand.
SCRIPT_WORK = 1_000_000
# Of Python source: one module, all that is kept of an archive, and the steps of following a
# package's code, where 8 characters that are parsed count as one.
PYTHON_BYTES = 512 * 1024
ALL_PYTHON_BYTES = 16 * MIB
PYTHON_WORK = 500_000
# Of one image file or folder: its images, the layers of each, and the files and bytes of all.
IMAGES = 16
LAYERS = 500
IMAGE_FILES = 600_000
IMAGE_BYTES = 128 * GIB
# For each task of a runtime step, unless --timeout is given.
TASK_SECONDS = 120
