#pragma once

#include "apps/offline/inputs.h"

namespace pl {

/// Makes the readers of several inputs agree on time, if any has a clock. Frame 0 is the earliest start. An
/// input that starts a little later holds its first frame until then, and one without a clock starts at frame
/// 0.
///
/// A stream needs all of its inputs. So a long gap in any ends a part in all of them, and the next part
/// begins when all are back. A start that is later by more than the longest gap is treated alike.
void align_inputs(const Plan& plan, Sources& sources, const GapRule& gaps);

}  // namespace pl
