#include <array>

#include "api/abi/handles.h"
#include "pulse/plan/program.h"

struct pulseline_batch {
  std::shared_ptr<const pl::Plan> plan;
  pl::Batch batch{plan};
};

namespace pl::abi {
namespace {

QueuedStream& queues_of(const pulseline_item& item) {
  return *std::get_if<QueuedStream>(&item.stream->stream);
}

std::span<InputChunk> inputs_of(const pulseline_item& item) {
  return item.inputs ? std::span(item.stream->inputs) : std::span<InputChunk>();
}

/// Sets each item's status. False if any is a bad call.
bool accept(const Plan& plan, std::span<pulseline_item> items) {
  bool all_suit = true;
  for (pulseline_item& item : items) {
    pulseline_stream* stream = item.stream;
    const bool suits = stream && std::holds_alternative<QueuedStream>(stream->stream) &&
                       &stream->plan() == &plan && !std::exchange(stream->is_listed, true) &&
                       (!item.inputs || stream->accept(item.inputs, item.input_count)) &&
                       stream->accept(item.outputs, item.output_count);
    item.status = suits ? PULSELINE_OK : PULSELINE_BAD_CALL;
    all_suit = all_suit && suits;
  }
  for (pulseline_item& item : items) {
    if (item.stream) item.stream->is_listed = false;
  }
  return all_suit;
}

/// QueuedStream::push, for up to kMostLanes streams in step.
void push_group(Batch& batch, std::span<pulseline_item> items) {
  std::array<pulseline_item*, kMostLanes> moving;
  std::array<QueuedStream*, kMostLanes> streams;
  std::size_t count = 0;
  for (pulseline_item& item : items) {
    if (!item.inputs) queues_of(item).end_inputs();
    moving[count++] = &item;
  }
  while (count > 0) {
    for (std::size_t i = 0; i < count; ++i) {
      streams[i] = &queues_of(*moving[i]);
      streams[i]->fill(inputs_of(*moving[i]));
    }
    QueuedStream::advance_together(batch, std::span(streams).first(count));
    for (pulseline_item* item : std::span(moving).first(std::exchange(count, 0))) {
      QueuedStream& queues = queues_of(*item);
      queues.drain(item->stream->outputs);
      if (queues.can_go_on(inputs_of(*item))) {
        moving[count++] = item;
      } else {
        item->status = item->stream->report(queues.status(), item->inputs, item->outputs);
      }
    }
  }
}

}  // namespace
}  // namespace pl::abi

pulseline_status pulseline_batch_new(const pulseline_pipeline* pipeline, pulseline_batch** batch) {
  if (batch) *batch = nullptr;
  if (!pipeline || !batch) return PULSELINE_BAD_CALL;
  return pl::abi::guarded([&] { *batch = new pulseline_batch{pipeline->plan}; });
}

void pulseline_batch_free(pulseline_batch* batch) { delete batch; }

pulseline_status pulseline_batch_push(pulseline_batch* batch, pulseline_item* items, size_t count) {
  if (!batch || (!items && count > 0) || !pl::abi::accept(*batch->plan, {items, count}))
    return PULSELINE_BAD_CALL;
  const std::size_t lanes = batch->plan->program->lanes;
  for (std::size_t first = 0; first < count; first += lanes)
    pl::abi::push_group(batch->batch, {items + first, std::min(lanes, count - first)});
  return PULSELINE_OK;
}
