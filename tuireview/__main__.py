from tuireview.cli import main

main()
