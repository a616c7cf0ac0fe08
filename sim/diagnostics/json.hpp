// A finding as an entry of the JSON report, and back.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/diagnostics/finding.hpp"

namespace b200sim::diagnostics {

nlohmann::ordered_json to_json(const Finding& finding);

/// Facts come back as text, and `--strict` findings as warnings. Throws nlohmann::json::exception or PolicyError.
Finding finding_from_json(const nlohmann::ordered_json& entry);

}  // namespace b200sim::diagnostics
