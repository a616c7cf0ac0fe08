if(TARGET b200attn_cli)
  b200sim_tests(guide b200sim_kernel_test_support b200sim_visualize)
  set_target_properties(guide_tests PROPERTIES UNITY_BUILD ON)
endif()
