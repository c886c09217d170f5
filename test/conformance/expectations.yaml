# How upstream's tests may depart from "reaches the plugin and passes".
# docs/conformance.md names each of them.

# Not run.
skipped:
  TestAsyncPreemption: It builds DefaultPreemption itself, so it would test only upstream.

# Must pass without the plugin ever being asked to preempt.
unreached:
  TestDeferredResizeQueueingHandlers: It checks the queue, and runs no scheduling cycle.
  TestDisablePreemption: It turns the plugin off.
  TestPodPriorityResolution: It checks admission.
  TestPreferNominatedNode: Its pods all fit.

# Must fail. An entry has a reason, and cases: prefixes of the failing names.
differences: []
