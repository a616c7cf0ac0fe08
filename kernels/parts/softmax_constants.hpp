// Free of CUDA, so that tests and figures can read them too.
#pragma once

namespace b200attn {

/// 2^f is about 1 + f * (c1 + f * (c2 + f * c3)) on [0, 1). The coefficients minimise the largest relative error;
/// tests/kernels/software_exp2_test.cpp repeats the fit.
inline constexpr float kExp2C1 = 0.695117f;
inline constexpr float kExp2C2 = 0.227644f;
inline constexpr float kExp2C3 = 0.077068f;

/// How far, in log2 units, a score may pass a row's reference before the reference moves. P stays below 256.
inline constexpr float kRebaseThreshold = 8;

}  // namespace b200attn
