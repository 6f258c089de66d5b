# In the files themselves, and in the scripts that their tests hold as strings.
s/^from torchdata\.stateful_dataloader\(\.sampler\)\? import /from stoker.torch.stateful import /

# Or each collection of garbage would walk all that is imported.
$a __import__("gc").freeze()
