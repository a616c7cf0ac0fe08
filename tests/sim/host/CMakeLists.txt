b200sim_tests(host)
