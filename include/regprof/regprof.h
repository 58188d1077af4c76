#pragma once

// The whole public API. docs/library.md is its guide.

#include "regprof/codec.h"
#include "regprof/details.h"
#include "regprof/error.h"
#include "regprof/profile.h"
#include "regprof/recording.h"
#include "regprof/registers.h"
#include "regprof/samples.h"
#include "regprof/session.h"
#include "regprof/terms.h"
#include "regprof/unwind.h"
