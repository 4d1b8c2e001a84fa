from onnxlab_command import main

main()
