#pragma once

#include "api/descriptor.h"
