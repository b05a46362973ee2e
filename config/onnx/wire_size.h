#pragma once

#include <string_view>

namespace google::protobuf {
class Descriptor;
}

namespace pl::onnx {

/// Spends what protobuf would allocate to parse `bytes` as this type of message. That can be a hundred times
/// their size, since two bytes make an empty node. Any damage is left for the parser to find.
void spend_on_message(std::string_view bytes, const google::protobuf::Descriptor* type);

}  // namespace pl::onnx
