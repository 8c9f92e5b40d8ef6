"""Buffer views compressed with EXT_meshopt_compression or KHR_meshopt_compression."""

import numpy as np

from ...errors import AnimaticaError
from .. import json_fields as js

EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")

# The byte strides that the specification allows for each mode and filter. The decoder aborts the
# process on any other. The COLOR filter is only for vertex colours, which are never read.
_STRIDES = {
    ("ATTRIBUTES", "NONE"): range(4, 257, 4),
    ("ATTRIBUTES", "OCTAHEDRAL"): (4, 8),
    ("ATTRIBUTES", "QUATERNION"): (8,),
    ("ATTRIBUTES", "EXPONENTIAL"): range(4, 257, 4),
    ("TRIANGLES", "NONE"): (2, 4),
    ("INDICES", "NONE"): (2, 4),
}


def decompress(data: bytes, extension: js.Json, size: int, where: str) -> bytes:
    """The `size` bytes of a buffer view, from its compressed `data` and its extension object."""
    mode = js.as_text(extension.get("mode"), f"the meshopt mode of {where}")
    filter_name = js.as_text(extension.get("filter", "NONE"), f"the meshopt filter of {where}")
    stride = js.as_whole(extension.get("byteStride"), f"the meshopt byteStride of {where}")
    count = js.as_whole(extension.get("count"), f"the meshopt count of {where}")
    if stride not in _STRIDES.get((mode, filter_name), ()):
        raise AnimaticaError(
            f"{where} has meshopt mode {mode[:30]!r}, filter {filter_name[:30]!r} and stride "
            f"{stride}, which cannot be decoded; save it without compression"
        )
    if count * stride != size or (mode == "TRIANGLES" and count % 3):
        raise AnimaticaError(f"{where} has a meshopt count of {count}, which does not fit its size")
    try:
        import meshoptimizer
    except ImportError:
        raise AnimaticaError(
            'meshopt compression needs the meshopt extra; in a clone, run: pip install ".[meshopt]"'
            ", or save the file without compression"
        ) from None

    index_decoders = {
        "TRIANGLES": meshoptimizer.decode_index_buffer,
        "INDICES": meshoptimizer.decode_index_sequence,
    }
    filters = {
        "OCTAHEDRAL": meshoptimizer.decode_filter_oct,
        "QUATERNION": meshoptimizer.decode_filter_quat,
        "EXPONENTIAL": meshoptimizer.decode_filter_exp,
    }
    try:
        if mode in index_decoders:
            # The package returns 32-bit indices, which are right only if asked for at that size.
            return index_decoders[mode](count, 4, data).astype(f"<u{stride}").tobytes()
        values: np.ndarray = meshoptimizer.decode_vertex_buffer(count, stride, data)
    except (RuntimeError, ValueError):
        raise AnimaticaError(f"the meshopt data of {where} is damaged or cut short") from None
    if filter_name in filters:
        values = filters[filter_name](values, count, stride)
    return values.tobytes()
