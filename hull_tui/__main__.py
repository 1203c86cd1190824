from hull_tui.cli import main

main()
