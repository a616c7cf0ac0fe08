b200sim_tests(ptx b200sim_ptx)
