"""Long jobs in a process of their own, so that an application that starts them never waits."""
