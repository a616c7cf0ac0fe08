"""Which edits can reuse a host program. A wrong "yes" would run a student's kernel with stale host code."""

import unittest

from learn.source import host_code

PROGRAM = """\
#include <cstdio>
constexpr int kThreads = 32;
__host__ __device__ int both() { return 1; }
__device__ int helper() { asm("{ }}"); return '}'; }  // }
__device__ int table[2] = {4, 5};
__global__ void __launch_bounds__(64) kernel(int* out) {
#pragma unroll
  for (int i = 0; i < 2; ++i) { out[i] = helper(); }
#define BLOCKS 6
}
int main() { kernel<<<BLOCKS, kThreads>>>(nullptr); std::puts("a // b"); }
"""


def keeps_host_code(old, new):
    assert PROGRAM.count(old) == 1
    return host_code(PROGRAM.replace(old, new)) == host_code(PROGRAM)


class HostCode(unittest.TestCase):
    def test_ignores_device_code_and_comments(self):
        assert keeps_host_code("out[i] = helper();", "if (i) { out[i] = 7; }")
        assert keeps_host_code("return '}';", "return 2;")
        assert keeps_host_code("#pragma unroll\n", "")
        assert keeps_host_code("__global__", "/* new */ __device__ void another() {}\n__global__")

    def test_sees_whatever_the_host_can(self):
        for old, new in [
            ("= 32", "= 64"),
            ("return 1", "return 2"),
            ("{4, 5}", "{4, 6}"),
            ("(64)", "(128)"),
            ("int* out", "float* out"),
            ("BLOCKS 6", "BLOCKS 7"),
            ("(nullptr)", "(0)"),
            ("// b", "// c"),
            ("<cstdio>", "<cstdlib>"),
        ]:
            assert not keeps_host_code(old, new), old
