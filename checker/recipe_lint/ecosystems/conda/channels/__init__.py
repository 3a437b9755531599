"""conda channels: settings, the index, downloads, solving and installing."""
