#include "config/onnx/message.h"

#include <protozero/pbf_reader.hpp>

#include "engine/error.h"

namespace pl::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

/// Calls `take(reader)` at each occurrence of a field. It reads the value and returns true, or has it
/// skipped.
template <class Take>
void scan(std::string_view bytes, Message::Field field, const Take& take) try {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    spend_work(1);
    if (reader.tag() != field || !take(reader)) reader.skip();
  }
} catch (const protozero::exception&) {
  throw Error("this is not an ONNX model, or it is truncated", kExportAgain);
}

std::string_view content_of(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

template <class Visit>
void scan_contents(std::string_view bytes, Message::Field field, const Visit& visit) {
  scan(bytes, field, [&](protozero::pbf_reader& reader) {
    if (reader.wire_type() != Wire::length_delimited) return false;
    visit(content_of(reader));
    return true;
  });
}

std::string charged_copy(std::string_view text) {
  spend_memory(static_cast<double>(2 * sizeof(std::string) + text.size()));
  spend_work(static_cast<double>(text.size()) * cost::kByte);
  return std::string(text);
}

}  // namespace

std::optional<std::int64_t> Message::integer(Field field) const {
  std::optional<std::int64_t> last;
  scan(bytes_, field, [&](protozero::pbf_reader& reader) {
    if (reader.wire_type() != Wire::varint) return false;
    last = reader.get_int64();
    return true;
  });
  return last;
}

std::optional<std::string_view> Message::bytes(Field field) const {
  std::optional<std::string_view> last;
  scan_contents(bytes_, field, [&](std::string_view content) { last = content; });
  return last;
}

std::string Message::text(Field field) const { return charged_copy(bytes(field).value_or("")); }

void Message::for_each(Field field, const std::function<void(const Message&)>& visit) const {
  scan_contents(bytes_, field, [&](std::string_view content) {
    // Two bytes make an empty message, of which the reader will make an object.
    spend_memory(256);
    spend_work(cost::kObject);
    visit(Message(content));
  });
}

std::vector<std::string> Message::texts(Field field) const {
  std::vector<std::string> all;
  scan_contents(bytes_, field, [&](std::string_view content) { all.push_back(charged_copy(content)); });
  return all;
}

void Message::for_each_integer(Field field, const std::function<void(std::int64_t)>& visit) const {
  scan(bytes_, field, [&](protozero::pbf_reader& reader) {
    if (reader.wire_type() == Wire::varint) {
      visit(reader.get_int64());
      return true;
    }
    if (reader.wire_type() != Wire::length_delimited) return false;
    const std::string_view packed = content_of(reader);
    spend_work(static_cast<double>(packed.size()));
    const char* const end = packed.data() + packed.size();
    for (const char* next = packed.data(); next != end;)
      visit(static_cast<std::int64_t>(protozero::decode_varint(&next, end)));
    return true;
  });
}

CountedVector<std::int64_t> Message::integers(Field field) const {
  CountedVector<std::int64_t> all;
  for_each_integer(field, [&](std::int64_t number) { all.push_back(number); });
  return all;
}

void Message::for_each_run(Field field, std::size_t width,
                           const std::function<void(std::string_view)>& visit) const {
  scan(bytes_, field, [&](protozero::pbf_reader& reader) {
    if (reader.wire_type() == Wire::length_delimited) {
      const std::string_view run = content_of(reader);
      if (run.size() % width != 0) throw protozero::invalid_length_exception();
      visit(run);
      return true;
    }
    if (reader.wire_type() != (width == 4 ? Wire::fixed32 : Wire::fixed64)) return false;
    const char* const number = reader.data().data();
    reader.skip();
    visit({number, width});
    return true;
  });
}

}  // namespace pl::onnx
