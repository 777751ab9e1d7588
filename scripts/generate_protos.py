"""Write the Python for the protos into a folder: `shared`, unless another is named."""

import sys
from pathlib import Path

from grpc_tools import protoc

root = Path(__file__).parent.parent
out = sys.argv[1] if sys.argv[1:] else root / "shared"
plugins = Path(sys.executable).parent
sys.exit(
    protoc.main(
        [
            "protoc",
            f"--proto_path={root / 'protos'}",
            *(f"--{kind}_out={out}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")),
            *(f"--plugin={plugins / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")),
            *sorted(map(str, (root / "protos").rglob("*.proto"))),
        ]
    )
)
