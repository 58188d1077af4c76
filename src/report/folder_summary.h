#pragma once

#include <span>

#include "base/os/sink.h"
#include "profile/load/recording_folder.h"

namespace regprof {

/// What `info` says of a folder: the dates and the labels that a reader can choose by.
void write_folder_text(std::span<const FolderEntry> entries, Sink& out);
void write_folder_json(std::span<const FolderEntry> entries, Sink& out);

}  // namespace regprof
