#include "apps/io/signal_writer.h"

#include <fmt/format.h>

#include "apps/io/events/event_writer.h"
#include "apps/io/formats/audio_writer.h"
#include "apps/io/formats/npy_writer.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/formats/pcm_writer.h"
#include "apps/io/table/table_writer.h"
#include "engine/error.h"

namespace pl {
namespace {

using Kind = FileFormat::Kind;

}  // namespace

std::unique_ptr<SignalWriter> open_writer(OutputFile& file, FileFormat format, const SignalLayout& layout,
                                          std::optional<Index> bits) {
  if (layout.has_time_column && format.kind != Kind::Table && layout.events == EventKind::None)
    throw Error(fmt::format("--time-column is for tables, and this is {}", format.name),
                "write .csv or .tsv");
  // An array keeps a detector's frames as they are.
  if (format.kind == Kind::Events || (layout.events != EventKind::None && format.kind != Kind::Npy)) {
    return open_event_writer(file, format, layout);
  }
  if (file.is_terminal() && format.kind != Kind::Table) {
    throw Error(fmt::format("this is a terminal, and {} is not text", format.name),
                "redirect it, or add --output-format csv");
  }
  switch (format.kind) {
    case Kind::Audio: return open_audio_writer(file, format.name, layout, bits);
    case Kind::Npy: return open_npy_writer(file, layout);
    case Kind::Table: return open_table_writer(file, layout, format.name == "tsv" ? '\t' : ',');
    case Kind::Edf: throw Error("EDF is read, but not written", "use .csv or .npy");
    case Kind::Events:
    case Kind::Pcm: break;
  }
  return open_pcm_writer(file, layout, raw_sample_type(format.name));
}

}  // namespace pl
