#include "config/onnx/wire_size.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>

#include "engine/limits.h"

namespace pl::onnx {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kStartGroup = 3, kEndGroup = 4, kFixed32 = 5 };

/// Protobuf itself gives up here.
constexpr int kDeepest = 100;

void spend_on_fields(std::string_view bytes, const Descriptor* type, int depth) {
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
  for (std::uint32_t tag = 0; depth <= kDeepest && (tag = input.ReadTag()) != 0;) {
    const auto wire = static_cast<int>(tag & 7);
    spend_memory(wire == kDelimited || wire == kStartGroup ? 96 : 32);
    std::uint64_t number = 0;
    if ((wire == kVarint || wire == kDelimited) && !input.ReadVarint64(&number)) return;
    if (wire == kFixed64 || wire == kFixed32) input.Skip(wire == kFixed64 ? 8 : 4);
    if (wire != kDelimited) continue;

    const std::string_view content = bytes.substr(input.CurrentPosition(), number);
    input.Skip(static_cast<int>(content.size()));
    const FieldDescriptor* field = type->FindFieldByNumber(static_cast<int>(tag >> 3));
    if (field != nullptr && field->message_type() != nullptr) {
      spend_memory(320);
      spend_work(32);
      spend_on_fields(content, field->message_type(), depth + 1);
    } else {
      // One byte of a packed list can be a 64-bit number, which is then copied.
      const bool is_list = field != nullptr && field->is_packable();
      const double growth = !is_list ? 2 : field->type() == FieldDescriptor::TYPE_FLOAT ? 3 : 24;
      spend_memory(growth * static_cast<double>(content.size()));
    }
  }
}

}  // namespace

void spend_on_message(std::string_view bytes, const Descriptor* type) { spend_on_fields(bytes, type, 0); }

}  // namespace pl::onnx
