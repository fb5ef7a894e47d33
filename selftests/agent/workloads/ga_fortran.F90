! SPDX-License-Identifier: GPL-2.0
subroutine exchange(array)
  implicit none
  integer :: array, i
  double precision :: values(10, 20) = 1
  do i = 1, 100
    call ga_put(array, 1, 10, 1, 20, values, 10)
    call ga_get(array, 1, 10, 1, 20, values, 10)
  end do
  call ga_gather(array, values, (/1, 2/), (/3, 4/), 2)
  call ga_sync()
  call ga_brdcst(1, values, 24, 0)
  call ga_dgop(1, values, 5, '+')
end subroutine

program ga_fortran
  implicit none
#include "mafdecls.fh"
#include "global.fh"
  integer(4) :: error
  integer :: array
  call mpi_init(error)
  call ga_initialize()
  if (.not. ma_init(MT_DBL, 100000, 100000)) stop 1
  if (.not. ga_create(MT_DBL, 64, 64, 'fock', -1, -1, array)) stop 1
  call exchange(array)
  if (.not. ga_destroy(array)) stop 1
  call ga_terminate()
  call mpi_finalize(error)
end program
