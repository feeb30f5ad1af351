from edgeclust.cli import main

main()
