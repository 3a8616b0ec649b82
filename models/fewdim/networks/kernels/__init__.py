"""The training loops that numba compiles. They work in float32."""
