# In the file itself, and in the scripts that its tests hold as strings.
/^from torch\.utils\.data\.dataset import /a from stoker.torch import DataLoader
/^from torch\.utils\.data import DataLoader/a from stoker.torch import DataLoader
s/torch\.utils\.data\.DataLoader(/DataLoader(/

# PyTorch expects test_segfault to fail on Linux. It passes, and here it must.
/^ *@xfailIfLinux$/d

$a import quick_spawn
