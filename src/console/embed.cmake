# Writes to OUTPUT the definition of assets.h that holds FILES.
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${bytes}")
  string(APPEND entries "      {\"${name}\", \"${escaped}\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"console/assets.h\"

std::span<const berth::console::Asset> berth::console::assets() {
  static constexpr Asset kAssets[] = {
${entries}  };
  return kAssets;
}
")
