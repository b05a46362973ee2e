#pragma once

#include "pulse/plan/program.h"

namespace pl {

/// Gives each line and each step's state its place, and sets the program's sizes. Scratch lines share
/// memory when they are not live at the same time.
void lay_out(Program& program);

}  // namespace pl
