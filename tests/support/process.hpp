#pragma once

#include "sim/host/process.hpp"

namespace b200sim::test {

using host::ProcessResult;
using host::run_process;

}  // namespace b200sim::test
