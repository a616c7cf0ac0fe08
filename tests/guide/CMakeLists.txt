if(TARGET b200attn_cli)
  b200sim_tests(guide b200sim_kernel_test_support)
endif()
