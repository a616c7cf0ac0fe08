# The tests that both general kernels must pass are in tests/kernels. These hold the Hopper kernel to its own design.
if(TARGET b200attn_cli)
  b200sim_tests(hopper b200sim_kernel_test_support)
endif()
