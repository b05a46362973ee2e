#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pulse/plan/plan.h"
#include "pulse/run/counters.h"
#include "pulse/run/frame_queue.h"
#include "pulse/run/saved_state.h"

// Replay rebuilds a stream's delay lines from its saved state.
//
// Most of a stream's memory is delay lines, and their layout changes with the pulse and with every rewrite,
// so they cannot go into a file. But nearly all of them can be computed again. Only two kinds cannot: the
// lines of the inputs, and those of recurrent nodes, whose past depends on state that has since moved on.
// Those are the recorded lines. Saving copies their last frames and the recurrent state. Restoring sets the
// clocks back, and runs ordinary pulses in which each recorded line repeats its record and every other step
// computes as usual.
//
// Invariants:
// - `Line::replayed` is how many of a line's last frames must be right at the saved tick: those that its
//   readers still look back on, plus those that they read while refilling their own lines. The count stops at
//   a recurrent reader, which does not run.
// - A recorded line keeps that many frames at all times, so a stream can be saved after any push.
// - Frames older than a record are zeros. What is computed from them is wrong, but is also older than
//   anything that `replayed` covers, so no output ever depends on it.
// - Replayed frames keep their numbers, and a step's bits do not depend on how its frames are cut into calls.
//   At the same pulse, a restored stream therefore carries on bit for bit.
//
// Example: x -> a (causal conv, 3 taps) -> b (causal conv, 5 taps) -> c (iir) -> d (causal conv, 2 taps),
// saved after 1,000 frames. d looks back 1 frame, so c's record is its frame 999 and its filter state. c
// looks back on nothing, so b needs no frames. b looks back 4, so a's frames 996 to 999 must be right, and
// those read x from 994 on. x's record is those 6 frames. Replay from frame 994 gets a's 994 and 995 wrong,
// as their taps reach the zeros before the record, but b's frame 1,000 reads only from 996.
//
// Catching up. The version that saved a state may have waited longer for some frames than this one does. Its
// nodes and outputs are then behind this plan's clocks, and the input that it had not yet used is in its
// records. A replay starts early enough for those frames too. Each recorded node repeats its record as far as
// that goes, and then runs on from its saved state. The output frames that the state had not yet given are
// owed to the caller.
//
// Example: version 0.1.0 resized by 3/5 in runs of 3 frames for every 5. After 14 frames it had given 6, and
// this version has given 8. A GRU after the resize runs for its frames 6 and 7, and those two are owed.
//
// No state can be wound back, so a later version must never wait longer for a frame than a release did.

namespace pl {

/// Returns the frames that each output is owed. Throws an Error, and leaves `state` as it was, unless `saved`
/// suits the plan.
std::vector<FrameQueue> restore_state(const Plan& plan, const SavedState& saved, std::byte* state);

// The parts of a replay, which a WarmStart shares.

/// The clocks at the saved tick. Throws an Error if the saved counts are out of range.
std::vector<Count> read_saved_clocks(const Program& program, const SavedState& saved);

/// Whether `record` is safe to use as the state of a stage that has computed `count` frames.
bool record_fits(const SavedState::Record& record, const Program& program, const Stage& stage, Frames count);

/// The ramp in a parameter's record, for a stream at frame `now`. Nothing if it is damaged.
std::optional<Ramp> read_ramp(const SavedState::Record& record, Frames now);

/// A tick from which each line gets all the frames that it must have right at `tick`.
Frames replay_start(const Program& program, Frames tick);

/// Resets a stream's memory, and sets its clocks to `tick` with nothing but padding in its lines.
Counters rewind_to(const Program& program, Frames tick, std::byte* state, std::byte* scratch);

/// Moves the clocks on to `tick`, and fills each input's line from its record.
void replay_inputs(const Program& program, Frames tick, const Counters& counters,
                   std::span<const SavedState::Record* const> records);

/// Writes those of a pulse's frames that `record` has. Returns the bytes before them, which it leaves alone.
Index recall(const SavedState::Record& record, const Line& line, const Advance& frames, std::byte* target);

}  // namespace pl
