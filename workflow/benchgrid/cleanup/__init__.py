"""Child processes and scratch folders that go when this process ends, even by kill -9."""
