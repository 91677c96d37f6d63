/* cuwarden as an NVTX tool. Each library that uses NVTX calls these once; 0 turns it down. */
#pragma once

/* Takes NVTX's NvtxGetExportTableFunc_t. */
int cw_nvtx_attach(const void *(*export_table)(unsigned id));
/* Takes an nvtxExtModuleInfo_t. */
int cw_nvtx_attach_extension(void *module);
