#pragma once

#include <cstdint>

// The numbers of the fields of onnx.proto that are read, a namespace for each of its messages.

namespace pl::onnx::schema {

namespace model {
constexpr std::uint32_t kGraph = 7, kOpsetImport = 8, kFunctions = 25;
}
namespace opset {
constexpr std::uint32_t kDomain = 1, kVersion = 2;
}
namespace function {
constexpr std::uint32_t kName = 1, kInput = 4, kOutput = 5, kNode = 7, kDomain = 10, kAttributeProto = 11,
                        kOverload = 13;
}
namespace graph {
constexpr std::uint32_t kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13;
}
namespace node {
constexpr std::uint32_t kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7,
                        kOverload = 8;
}
namespace attribute {
constexpr std::uint32_t kName = 1, kF = 2, kI = 3, kS = 4, kT = 5, kG = 6, kFloats = 7, kInts = 8,
                        kStrings = 9, kType = 20, kRefAttrName = 21;
enum class Type : std::int64_t { Float = 1, Int, String, Tensor, Graph, Floats, Ints, Strings };
}  // namespace attribute
namespace tensor {
constexpr std::uint32_t kDims = 1, kDataType = 2, kFloatData = 4, kInt32Data = 5, kInt64Data = 7, kName = 8,
                        kRawData = 9, kDoubleData = 10, kUint64Data = 11, kExternalData = 13,
                        kDataLocation = 14;
constexpr std::int64_t kExternal = 1;
}  // namespace tensor
namespace entry {
constexpr std::uint32_t kKey = 1, kValue = 2;
}
namespace value_info {
constexpr std::uint32_t kName = 1, kType = 2;
}
namespace type {
constexpr std::uint32_t kTensorType = 1;
}
namespace tensor_type {
constexpr std::uint32_t kElemType = 1, kShape = 2;
}
namespace shape {
constexpr std::uint32_t kDim = 1;
}
namespace dimension {
constexpr std::uint32_t kValue = 1, kParam = 2;
}

}  // namespace pl::onnx::schema
