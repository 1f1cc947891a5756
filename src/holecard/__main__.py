from holecard.cli import main

main()
