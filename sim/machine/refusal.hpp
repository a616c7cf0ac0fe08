#pragma once

#include <string>
#include <string_view>

#include "sim/machine/op.hpp"

namespace b200sim::machine {

/// "unsupported instruction `x` at kernel.cu:12, PTX line 80: why", and the instruction as written.
std::string refusal_text(const Op& op, std::string_view headline, std::string_view why);

/// For a feature that shows only when the op runs, in a descriptor or a tensor map. Throws ptx::Unsupported.
[[noreturn]] void unsupported_at(const Op& op, std::string_view feature);

}  // namespace b200sim::machine
