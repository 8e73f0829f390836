from khata.cli import main

main()
