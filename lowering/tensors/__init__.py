"""From tensors to buffers: fusion, bufferization and deallocation."""
